// Run under a limit on file size. Prints what happened to each of four calls.
import { JEPMCPWrapper } from '@actect/jep-ledger/node';

const wrapper = new JEPMCPWrapper(process.argv[2]);
const tooLarge = { authorityScope: { padding: 'x'.repeat(100_000) } };
const attempts = [
  () => wrapper.callToolAsync('first', () => 'ran'),
  () => wrapper.callToolAsync('large', () => process.exit(1), tooLarge),
  async () => wrapper.callTool('large', () => process.exit(1), tooLarge),
  () => wrapper.callToolAsync('last', () => 'ran'),
];
for (const attempt of attempts)
  console.log(await attempt().catch(({ code, message }) => `${code}: ${message}`));
await wrapper.close();
