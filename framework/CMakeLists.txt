fusecl_add_sources()
