"""Help with setting up a site: drafting a rig file, and checking one."""
