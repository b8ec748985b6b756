import { Component, type ReactNode } from 'react';
import { type ErrorReport, reportOf } from '../../core/model/errors.ts';
import { Failure } from '../ui/states.tsx';

/** Keeps a view that fails to render from taking the sidebar and the running jobs with it. */
export class FaultBoundary extends Component<{ children: ReactNode }, { error?: ErrorReport }> {
  override state: { error?: ErrorReport } = {};

  static getDerivedStateFromError(error: unknown): { error: ErrorReport } {
    return { error: reportOf(error) };
  }

  override render(): ReactNode {
    return this.state.error ? <Failure error={this.state.error} /> : this.props.children;
  }
}
