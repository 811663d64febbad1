"""Who may do what: accounts, grants, stored secrets and the audit log."""
