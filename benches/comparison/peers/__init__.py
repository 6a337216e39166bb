"""The peers. A module that needs a package is imported only once `require` has found that."""
