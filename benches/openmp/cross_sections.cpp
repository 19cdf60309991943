// Cross-section lookup for particle transport. Each thread follows its own particles through tables,
// and every helper takes its operands and results by reference.
#include "portable.h"

enum { NUCLIDES = 12, POINTS = 32, CHANNELS = 5, MATERIALS = 4, PER_MATERIAL = 6, STEP = 16 };
enum { LOOKUPS = 96, BATCHES = 4, HISTORIES = 16, COLLISIONS = 3 };

#pragma omp begin declare target
using Sections = Vector<double, CHANNELS>;

struct Tables {
  Matrix<const int> energies, nuclides;
  Matrix<const double> sections, densities;
  Tables(const int *e, const int *n, const double *s, const double *d)
      : energies(e, POINTS), nuclides(n, PER_MATERIAL), sections(s, CHANNELS), densities(d, PER_MATERIAL) {}
};

template <class Below> static int last_where(int count, Below below) {
  int low = 0, high = count - 1;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    (below(middle) ? low : high) = middle;
  }
  return low;
}

static void read_row(const Tables &tables, int row, Sections *out) {
  for (int channel = 0; channel < CHANNELS; channel++) (*out)[channel] = tables.sections(row, channel);
}

static void microscopic(const Tables &tables, int nuclide, int energy, Sections &out) {
  int point = last_where(POINTS, [&](int i) { return tables.energies(nuclide, i) <= energy; });
  Sections low, high;
  read_row(tables, nuclide * POINTS + point, &low);
  read_row(tables, nuclide * POINTS + point + 1, &high);
  double along = larger(0, smaller(energy - tables.energies(nuclide, point), int(STEP)));
  out = double(STEP) * low;
  out += along * (high - low);
}

static Sections macroscopic(const Tables &tables, int material, int energy) {
  Sections total = {};
  for (int i = 0; i < PER_MATERIAL; i++) {
    Sections one;
    microscopic(tables, tables.nuclides(material, i), energy, one);
    total += tables.densities(material, i) * one;
  }
  return total;
}

static void sample(Random &random, int *material, int *energy) {
  *material = random.below(MATERIALS);
  *energy = random.below(POINTS * STEP);
}

static int strongest(const Sections &sections) {
  int best = 0;
  for (int channel = 1; channel < CHANNELS; channel++)
    if (sections[channel] > sections[best]) best = channel;
  return best;
}

static double follow(const Tables &tables, int seed) {
  Random random(seed);
  int material, energy;
  double deposit = 0;
  for (int collision = 0; collision < COLLISIONS; collision++) {
    sample(random, &material, &energy);
    Sections sections = macroscopic(tables, material, energy);
    deposit += sections[strongest(sections)];
  }
  return deposit;
}
#pragma omp end declare target

int main() {
  int energies[NUCLIDES * POINTS], nuclides[MATERIALS * PER_MATERIAL], channels[LOOKUPS];
  double sections[NUCLIDES * POINTS * CHANNELS], densities[MATERIALS * PER_MATERIAL], deposits[BATCHES];
  fill(energies, STEP, 1), fill(nuclides, NUCLIDES, 2), fill(sections, 100, 3), fill(densities, 9, 4);
  for (int i = 0; i < NUCLIDES * POINTS; i++) energies[i] += i % POINTS * STEP;

  // By event: one lookup for each thread.
#pragma omp target teams distribute parallel for map(to : energies, nuclides, sections, densities) map(from : channels)
  for (int lookup = 0; lookup < LOOKUPS; lookup++) {
    Tables tables(energies, nuclides, sections, densities);
    Random random(lookup);
    int material, energy;
    sample(random, &material, &energy);
    channels[lookup] = strongest(macroscopic(tables, material, energy));
  }

  // By history: one batch for each team.
#pragma omp target teams distribute map(to : energies, nuclides, sections, densities) map(from : deposits)
  for (int batch = 0; batch < BATCHES; batch++) {
    Tables tables(energies, nuclides, sections, densities);
    deposits[batch] = team_sum<double>(HISTORIES, [&](int i) { return follow(tables, batch * HISTORIES + i); });
  }
  print_checksum("channels", channels), print_checksum("deposits", deposits);
}
