"""Stored graphs: write-once snapshots, the overlays above them, and the view of one commit."""
