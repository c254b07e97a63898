// A user of LanceDB who searches, indexes and optimizes some tables at random moments, until the
// file "stop" appears. Every answer through an index must equal the rows of the same version.
const fs = require('fs'), path = require('path'), assert = require('assert'), Index = lancedb.Index;
let state = Number(args[0]);
const random = bound => (state = (state * 48271) % 2147483647) % bound;
const ids = rows => rows.map(row => Number(row.id)).sort((a, b) => a - b);
const done = {};

const search = async (table, text) => {
  const rows = await table.query().select(['id', 'topic', text]).limit(1e7).toArray();
  const expect = (found, test, what) =>
    assert.deepStrictEqual(ids(found), ids(rows.filter(test)), `${what} in ${table.name}`);
  const where = filter => table.query().where(filter).select(['id']).limit(1e7).toArray();
  const from = random(500), topic = rows.length ? rows[random(rows.length)].topic : '';
  expect(await where(`id >= ${from}`), row => row.id >= from, 'a range');
  expect(await where(`topic = '${topic}'`), row => row.topic === topic, 'an equality');
  assert.strictEqual(await table.countRows('id >= 0'), rows.length, `a count in ${table.name}`);
  if ((await table.listIndices()).some(index => index.indexType === 'FTS')) {
    const found = await table.query().fullTextSearch('bread', {columns: text}).select(['id']).limit(1e7).toArray();
    expect(found, row => /\bbread\b/i.test(row[text]), 'a word');
  }
};

const actions = {
  search,
  searchAgain: search,
  btree: table => table.createIndex('id', {config: Index.btree()}),
  bitmap: table => table.createIndex('topic', {config: Index.bitmap()}),
  // The upserted table keeps scalar indexes only, so that its remaps are deferred.
  text: (table, text) => table.name === 'upserts' ? null
    : table.createIndex(text, {config: Index.fts(table.name === 'orders' ? {blockSize: 256} : {})}),
  optimize: table => table.optimize(),
  cleanUp: table => table.optimize({cleanupOlderThan: new Date()}),
};

const act = async (folder, action) => {
  const name = path.basename(folder, '.lance');
  const table = await (await lancedb.connect(path.dirname(folder))).openTable(name);
  if (await table.countRows() > 0) {
    await actions[action](table, name === 'docs' ? 'body' : 'text');
    done[`${name} ${action}`] = true;
  }
};

const folders = args.slice(1), names = Object.keys(actions);
while (!fs.existsSync('stop')) {
  const folder = folders[random(folders.length)];
  // It may lose a race with a commit, as it would with any writer, or come before the table.
  await act(folder, names[random(names.length)]).catch(e => {
    if (e instanceof assert.AssertionError || !/conflict|concurrent writers|was not found/i.test(e.message)) throw e;
  });
  if (Object.keys(done).length === folders.length * names.length) fs.writeFileSync('did-everything', '');
  await new Promise(resume => setTimeout(resume, random(400)));
}
for (const folder of folders) await act(folder, 'search');
