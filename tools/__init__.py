"""Development tools that are not shipped: the generators of the SDKs, the plugins and the reference pages."""
