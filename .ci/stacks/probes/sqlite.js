import { openSqliteStore } from '@actect/store/sqlite';
import { greetThroughGuard, meet } from './parties.js';

export default async ({ name }) =>
  greetThroughGuard(await meet({ store: await openSqliteStore(`${name}.db`) }));
