"""Chang et al.: transfer through rows that show the same thing in both domains."""
