"""Access control: accounts, grants, credentials, stored secrets and the audit log."""
