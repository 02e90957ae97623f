"""The smaller commands: demo, inspect, predict and screen."""
