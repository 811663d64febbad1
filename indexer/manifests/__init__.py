"""Reading what a commit's manifests publish and depend on. No build file is ever run."""
