"""The usual fix for a stage, where its budget gives no `hint`."""

from tailspan_core.budget import Phase, Stage

OTHER_HINT = "This time is in no stage. Add stages for the spans listed, or trace the work between spans."

_BY_PHASE: dict[Phase, str] = {
    "queue": "Add model replicas, or admit less batch work beside real-time requests.",
    "prefill": "Shorten the prompt, and keep its prefix identical so that the server caches it.",
    "first_token": "Hedge the first token, cache the prompt's prefix, or route to a faster model.",
    "generation": "Cap the output's length, or route simple requests to a smaller model.",
}
# The first whose word is in the stage's name, or failing that in its span patterns, applies.
_BY_WORD = (
    (("rerank",), "Rerank fewer candidates, or use a smaller reranker."),
    (("retriev", "search", "vector"), "Lower top k, cache results, and give retrieval a timeout."),
    (("tool",), "Run tools side by side, each with a timeout and a partial result."),
    (("auth", "jwt"), "Verify tokens offline, against cached keys."),
    (("embed",), "Embed in process with a small model, and cache repeated texts."),
    (("cache",), "Keep the cache near the gateway, and try an exact match before an embedding."),
    (("queue", "admission"), "Raise the concurrency limit, or shed batch work sooner."),
    (("limit",), "Keep rate-limit counters in memory or in a nearby Redis."),
    (("guard", "moderat", "safety", "pii", "shape"), "Run the check beside other work, or on less text."),
    (("rout", "classif", "intent"), "Classify with a small local model, and reuse the cache's embedding."),
    (("network", "fetch", "edge"), "Reuse connections, and serve from a region nearer the user."),
    (("render",), "Render the stream as it comes, and defer heavy formatting."),
    (("post-proc", "post_proc", "postproc"), "Process the stream as it comes, not after its end."),
    (("database", "db", "sql", "query"), "Batch repeated queries, and check the slow one's index."),
    (("chat", "llm", "model"), "Split it into first_token and generation phases to see which is slow."),
)
_GENERAL = "Open a typical example, and give its slowest span a timeout or a cache."


def hint_for(stage: Stage) -> str:
    if stage.hint:
        return stage.hint
    if stage.phase:
        return _BY_PHASE[stage.phase]
    texts = (stage.name.lower(), " ".join(stage.span).lower())
    return next(
        (hint for text in texts for words, hint in _BY_WORD if any(w in text for w in words)), _GENERAL
    )
