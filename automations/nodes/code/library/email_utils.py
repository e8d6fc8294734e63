from automations.nodes.code.library.runtime import remote

format_datetime = remote("format_datetime")
formataddr = remote("formataddr")
getaddresses = remote("getaddresses")
parseaddr = remote("parseaddr")
parsedate_to_datetime = remote("parsedate_to_datetime")
