"""Landing through GitHub, with `land = "pull-request"`."""
