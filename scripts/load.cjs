// Copied into dist/. Runs a bundle with the bytecode that the build cached, which saves a third of a check's time.
// Another version of Node rejects the cache by itself, and compiles the source as usual.
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');

module.exports = (name) => {
  const [filename, cache] = [`${__dirname}/${name}.js`, `${__dirname}/${name}.cache`];
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  // The build writes each bundle as one function.
  const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
  script.runInThisContext()(require, __dirname);
  return script;
};
