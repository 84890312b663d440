import { greetThroughGuard, meet } from './parties.js';

export default async () => greetThroughGuard(await meet());
