"""The language of a text."""

_SAMPLE_CHARACTERS = 400
_MIN_CONFIDENCE = 0.3
UNDETERMINED = "und"


class LanguageDetector:
    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        self._model = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

    def detect(self, text: str) -> str:
        """An ISO 639 code, or `und` where the text is too short or too mixed to tell."""
        language, confidence = self._model.classify(text[:_SAMPLE_CHARACTERS])
        return str(language) if confidence >= _MIN_CONFIDENCE else UNDETERMINED
