// One step of PouchDB's side of the sync benchmark. Prints {seconds, documents}.
//   node pouchdb.js fill FOLDER FILE
//   node pouchdb.js push|pull FOLDER URL BATCH_SIZE
const fs = require("fs");
const PouchDB = require("pouchdb");

async function main(step, folder, source, batchSize) {
  const local = new PouchDB(folder);
  await local.info();
  const started = performance.now();
  let documents;
  if (step === "fill") {
    documents = (await local.bulkDocs(JSON.parse(fs.readFileSync(source, "utf8")))).length;
  } else {
    const direction = step === "push" ? "to" : "from";
    const result = await local.replicate[direction](source, { batch_size: Number(batchSize) });
    documents = result.docs_written;
  }
  console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, documents }));
  await local.close();
}

main(...process.argv.slice(2));
