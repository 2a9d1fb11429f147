// Copied into dist/. Runs a bundle with the bytecode that the build cached, which saves a third of a check's time.
// Another version of Node rejects the cache by itself, and compiles the source as usual.
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');

const loaded = new Map();

/** Gives a bundle's exports. A bundle asks for another such bundle as `cached:NAME`. */
function load(name) {
  if (loaded.has(name)) return loaded.get(name).exports;
  const filename = `${__dirname}/${name}.js`;
  const cache = `${__dirname}/${name}.cache`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  // The build writes each bundle as one function.
  const bundle = { script: new Script(readFileSync(filename, 'utf8'), { filename, cachedData }), exports: {} };
  loaded.set(name, bundle);
  const requireOrLoad = (id) => (id.startsWith('cached:') ? load(id.slice('cached:'.length)) : require(id));
  bundle.script.runInThisContext()(requireOrLoad, __dirname, bundle);
  return bundle.exports;
}

module.exports = Object.assign(load, { loaded });
