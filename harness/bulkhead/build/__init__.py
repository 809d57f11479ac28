"""From rules and sources to a bootable image."""
