"""Edge cases, and how opmill and other libraries fare on them."""
