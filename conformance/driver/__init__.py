"""Drive a server on behalf of checks: send calls, record them, and assert on what came back."""
