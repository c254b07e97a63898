// LanceDB as a writer or a reader. Each line of standard input is a request in JSON, and gets one line back.
const lancedb = require('lancedb'), arrow = require('apache-arrow');
const fs = require('fs'), path = require('path'), readline = require('readline');

const connect = folder => lancedb.connect(path.dirname(folder));
const name = folder => path.basename(folder, '.lance');
const open = async folder => (await connect(folder)).openTable(name(folder));
const rows = file => arrow.tableFromIPC(fs.readFileSync(file));
const millis = async action => {
  const start = process.hrtime.bigint();
  await action();
  return Number(process.hrtime.bigint() - start) / 1e6;
};

const ask = (table, {vector, words, filter, limit}) => {
  let query = vector ? table.vectorSearch(vector) : table.query();
  if (words) query = query.fullTextSearch(words, {columns: 'text'});
  if (filter) query = query.where(filter);
  return query.select(['id', ...(vector ? ['_distance'] : words ? ['_score'] : [])]).limit(limit).toArrow();
};

let written;
const requests = {
  async create({folder, file, indexes}) {
    const table = await (await connect(folder)).createTable(name(folder), rows(file));
    for (const {column, type, options} of indexes) {
      await table.createIndex(column, {config: lancedb.Index[type](options)});
    }
  },
  async open({folder}) {
    written = await open(folder);
  },
  async write({file, key}) {
    const data = rows(file);
    return millis(() => key.length
      ? written.mergeInsert(key).whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(data)
      : written.add(data));
  },
  optimize: ({expired}) => millis(async () => {
    if (expired) await written.delete(expired);
    await written.optimize();
  }),
  // The tables take turns, so that a slow moment of the machine hits all alike. The first pass fills the caches.
  async query({folders, queries, passes}) {
    const tables = await Promise.all(folders.map(open));
    const answers = tables.map(() => ({ids: [], millis: []}));
    for (let pass = 0; pass <= passes; pass++) {
      for (const query of queries) {
        for (const [i, table] of tables.entries()) {
          if (pass) answers[i].millis.push(await millis(() => ask(table, query)));
          else answers[i].ids.push(Array.from((await ask(table, query)).getChild('id') ?? [], Number));
        }
      }
    }
    tables.forEach(table => table.close());
    return answers;
  },
};

(async () => {
  for await (const line of readline.createInterface({input: process.stdin})) {
    const request = JSON.parse(line);
    console.log(JSON.stringify(await requests[request.name](request.arguments) ?? null));
  }
})().catch(e => {
  console.error(e);
  process.exit(1);
});
