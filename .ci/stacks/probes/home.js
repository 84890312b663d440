import { openHome } from '@actect/home';
import { greeter, greetTwice, inProcess } from './parties.js';

export default async function probe({ name }) {
  const home = await openHome({ dir: name, create: true });
  const mandate = await home.grant({
    to: 'agent',
    policy: { version: 2, tools: { greet: { max_calls: 1 } } },
  });
  const fetch = inProcess((await home.guard()).wrap(greeter));
  const seen = [...(await greetTwice(await home.signer(mandate, { fetch }))), (await home.verify()).status];
  await home.close();
  return seen;
}
