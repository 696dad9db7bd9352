"""What a job is: its types, states and transitions, and the queue that keeps it."""
