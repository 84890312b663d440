import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';

export default ({ name }) =>
  AppendOnlyEventArchive.open(name, { lockTimeoutMs: 50 }).then(
    (ledger) => ledger.close().then(() => 'opened'),
    ({ code }) => code,
  );
