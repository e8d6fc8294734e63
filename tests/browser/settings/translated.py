"""The site in a language that a test makes up."""

import os

from tests.browser.settings.strict import *  # noqa: F403

LANGUAGE_CODE = "xx"
LANGUAGES = [("xx", "Made up")]
LOCALE_PATHS = [os.environ["TEST_LOCALE"]]
