"""A Semiont 0.7 knowledge system, through its SDK. Only this package knows its shapes."""
