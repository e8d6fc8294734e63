from automations.nodes.code.library.runtime import remote

literal_eval = remote("literal_eval")
