import './bridge/no-eval.ts';
import '@fontsource-variable/inter/index.css';
import '@fontsource-variable/jetbrains-mono/index.css';
import './styles/tokens.css';
import './styles/base.css';
import { createRoot } from 'react-dom/client';
import { reportOf } from '../core/model/errors.ts';
import { App } from './shell/app.tsx';
import { startSession } from './shell/session.ts';
import { Failure } from './ui/states.tsx';

const root = createRoot(document.getElementById('root') as HTMLElement);
startSession().then(
  () => root.render(<App />),
  (error: unknown) => root.render(<Failure error={reportOf(error)} />),
);
