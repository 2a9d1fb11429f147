import { randomInt } from 'node:crypto';

const FIRST =
  `amber aqua autumn azure birch bright brisk bronze calm cedar clear clever cobalt coffee copper coral cosmic
  crisp dawn eager early emerald fern fleet forest fresh frosty gentle glad golden granite hazel honest indigo ivory
  jade jolly keen kind lemon lilac lively lucky lunar maple marble meadow mellow merry mint misty nimble noble ocean
  olive opal pearl pine plum polar prairie quick quiet rapid river ruby sandy silver sky snowy solar spring steady
  summer sunny swift teal tidy topaz velvet violet willow winter`.split(/\s+/);

const SECOND = `acorn alpaca anchor badger beacon bee bison breeze brook canyon cloud clover comet condor cove crane
  cricket delta dolphin dove dune eagle elk ember falcon finch fjord fox gazelle gecko glacier grove harbor hare hawk
  heron ibis island kestrel kite koala lagoon lantern lark llama lotus lynx marmot mesa moose narwhal oasis orbit orca
  orchid osprey otter owl panda pebble pelican penguin puffin quail rabbit raven reef ridge robin salmon seal sparrow
  spruce summit swan tiger trout tulip valley walrus wren zebra`.split(/\s+/);

/** Two words, such as `coffee-bee`. After 100 names that were taken, a number is added. */
export function randomName(taken: ReadonlySet<string>): string {
  for (let attempt = 0; ; attempt++) {
    const pair = `${FIRST[randomInt(FIRST.length)]}-${SECOND[randomInt(SECOND.length)]}`;
    const name = attempt < 100 ? pair : `${pair}-${attempt}`;
    if (!taken.has(name)) return name;
  }
}
