import { type ComponentProps, lazy, Suspense } from "react";
import { Spinner } from "~/ui/Feedback";

const Canvas = lazy(() => import("./Canvas"));

/** A canvas, which is fetched when first shown. It fills its flex parent. */
export function Graph(props: ComponentProps<typeof Canvas>) {
  return (
    <Suspense fallback={<Spinner />}>
      <Canvas {...props} />
    </Suspense>
  );
}
