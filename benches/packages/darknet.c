/* Four of darknet's convolutional layers, with 3 by 3 filters and batch normalization. */
#include <fcntl.h>
#include <unistd.h>

#include "convolutional_layer.h"
#include "gemm.h"
#include "workloads.h"

enum { LAYERS = 4, BATCH = 4, INFERENCES = 5 };
enum { IMAGES, WORKSPACE };

static const int channels[LAYERS + 1] = {3, 32, 32, 64, 64};
static layer layers[LAYERS];

static float *blank(int count) { return zeros(sizeof(float) * count); }

static layer make_layer(int index, int side) {
  layer l = make_convolutional_layer(
      BATCH, /*steps=*/1, side, side, channels[index], channels[index + 1], /*groups=*/1,
      /*size=*/3, /*stride_x=*/1, /*stride_y=*/1, /*dilation=*/1, /*padding=*/1, LEAKY,
      /*batch_normalize=*/1, /*binary=*/0, /*xnor=*/0, /*adam=*/0, /*use_bin_output=*/0, index,
      /*antialiasing=*/0, /*share_layer=*/NULL, /*assisted_excitation=*/0, /*deform=*/0,
      /*train=*/1);
  /* The results move to the arena, where the checksum covers them. */
  l.output = blank(BATCH * l.outputs);
  l.delta = (index == LAYERS - 1 ? floats : blank)(BATCH * l.outputs);
  l.weight_updates = blank(l.nweights);
  l.bias_updates = blank(l.n);
  l.scale_updates = blank(l.n);
  l.rolling_mean = floats(l.n);
  l.rolling_variance = blank(l.n);
  for (int filter = 0; filter < l.n; filter++) l.rolling_variance[filter] = 1;
  return l;
}

static void create(int side, void *arrays[]) {
  /* darknet describes each layer on stderr, which is for the seconds alone. */
  int kept = dup(STDERR_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  init_cpu();
  for (int i = 0; i < LAYERS; i++) layers[i] = make_layer(i, side);
  dup2(kept, STDERR_FILENO);
  arrays[IMAGES] = floats(BATCH * layers[0].inputs);
  arrays[WORKSPACE] = zeros(layers[LAYERS - 1].workspace_size);
}

static network_state state_before(int index, int train, void *arrays[]) {
  return (network_state){
      .input = index ? layers[index - 1].output : arrays[IMAGES],
      .delta = index ? layers[index - 1].delta : NULL,
      .workspace = arrays[WORKSPACE],
      .train = train,
  };
}

static void forward(int train, void *arrays[]) {
  for (int i = 0; i < LAYERS; i++)
    forward_convolutional_layer(layers[i], state_before(i, train, arrays));
}

static void infer(int side, void *arrays[]) {
  for (int round = 0; round < INFERENCES; round++) forward(0, arrays);
}

static void train(int side, void *arrays[]) {
  forward(1, arrays);
  for (int i = LAYERS - 1; i >= 0; i--)
    backward_convolutional_layer(layers[i], state_before(i, 1, arrays));
}

int main(int argc, char **argv) {
  const workload workloads[] = {{"inference", infer}, {"training", train}, {0}};
  return run_workload(argc, argv, workloads, 32, create);
}
