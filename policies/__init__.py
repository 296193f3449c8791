"""Who may do what: agents, keys, sessions, rules, limits, the field filter and suspension."""
