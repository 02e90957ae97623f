"""Every setting, its default and its limit, validated once."""
