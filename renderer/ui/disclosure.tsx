import { ChevronDown, ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';

interface DisclosureProps {
  title: string;
  initiallyOpen?: boolean;
  children: ReactNode;
}

export function Chevron({ open }: { open: boolean }): ReactNode {
  return open ? <ChevronDown className="muted" /> : <ChevronRight className="muted" />;
}

export function Disclosure({ title, initiallyOpen = false, children }: DisclosureProps): ReactNode {
  const [open, setOpen] = useState(initiallyOpen);
  return (
    <div className="stack">
      <button type="button" className="row small" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Chevron open={open} /> {title}
      </button>
      {open && children}
    </div>
  );
}
