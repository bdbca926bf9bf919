"""The worksheet's support code: read tables, match their rows, and write the report."""
