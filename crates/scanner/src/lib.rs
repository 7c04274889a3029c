//! A validating vector scanner for JSON objects.
