"""The fault harness and the soak. Only `witness`, the app that the site loads, imports the product."""
