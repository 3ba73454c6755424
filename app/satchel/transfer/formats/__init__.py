"""Other products' exports. Each module tells its records by their content, and reads one."""
