"""Publishes to RabbitMQ or Redis, through kombu."""
