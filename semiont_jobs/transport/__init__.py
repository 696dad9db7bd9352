"""All that knows Celery or kombu: the app, its queues, the consumer, the task base class, remote control."""
