// Sphinx's search calls this function if there is one. It splits a query as conf.py splits the pages.
function splitQuery(query) {
  const words = query.replace(/[一-鿿]/g, " ").match(/[\p{L}\p{N}_]+/gu) ?? [];
  const pairs = [...query.matchAll(/(?=([一-鿿]{2}))/g)].map((match) => match[1]);
  return [...words, ...pairs];
}
