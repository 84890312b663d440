// One wrapped tool calls another. The inner call extends the lineage and links to the outer one.
import { JEPMCPWrapper, ReplayVerifier } from '@actect/jep-ledger/node';

const archive = 'search-events.jsonl';
const wrapper = new JEPMCPWrapper(archive, { defaultActor: 'agent:researcher' });

const fetchPage = wrapper.wrapTool('browser.fetch', async (url) => `page:${url}`, {
  authorityScope: { network: 'example.test' },
});
const search = wrapper.wrapTool(
  'search.query',
  async (query) => fetchPage(`https://example.test?q=${encodeURIComponent(query)}`),
  { authorityScope: { purpose: 'research' } },
);

console.log(await search('accountability'));
await wrapper.close();

const { verified, lineageByCall } = await new ReplayVerifier(archive).replay();
for (const lineage of lineageByCall.values()) console.log(lineage.join(' > '));
console.log(`verified: ${verified}`);
