"""The programs that can host an agent, a package for each."""
