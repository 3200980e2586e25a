// Sphinx splits a query at spaces, and Chinese has none. Its search calls this function if there is one.
function splitQuery(query) {
  const runs = query.match(/\p{Script=Han}+|[\w\u00c0-\u024f]+/gu) ?? [];
  const segmenter = new Intl.Segmenter("zh", { granularity: "word" });
  return runs.flatMap((run) => {
    if (!/\p{Script=Han}/u.test(run) || (Search.hasIndex() && run in Search._index.terms)) return [run];
    const words = [...segmenter.segment(run)].map((part) => part.segment).filter((word) => word.length > 1);
    return words.length ? words : [run];
  });
}
