"""Starting, checking and driving the cluster that a command runs on."""
