import json

JSONDecodeError = json.JSONDecodeError
