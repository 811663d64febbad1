"""Write-once snapshots of the code graph, overlays on them, and queries over both."""
