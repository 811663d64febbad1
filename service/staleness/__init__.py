"""Following anchors through history, and judging whether their code changed."""
