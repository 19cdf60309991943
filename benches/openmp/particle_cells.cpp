// Short-range forces with cell lists. A team stages its own cell and each neighbour in turn, and its
// threads each own a particle. A second kernel bins the particles by speed.
#include "portable.h"

enum { CELLS = 5, CAPACITY = 12, WIDTH = 16, CUTOFF = 200, BINS = 8, SLOTS = CELLS * CAPACITY };

#pragma omp begin declare target
using Point = Vector<double, 3>;

struct Cell {
  Point points[CAPACITY];
  int count;
};

struct SoftSphere {
  double stiffness;
  bool operator()(const Point &apart, Point &force, double &energy) const {
    double overlap = CUTOFF - dot(apart, apart);
    if (overlap <= 0) return false;
    force = stiffness * overlap * apart;
    energy = overlap * overlap;
    return true;
  }
};

static void stage(Cell &cell, const double *positions, const int *counts, int index, double shift) {
  cell.count = counts[index];
#pragma omp parallel for
  for (int i = 0; i < cell.count; i++) {
    const double *p = positions + 3 * (index * CAPACITY + i);
    cell.points[i] = {{p[0] + shift, p[1], p[2]}};
  }
}

template <class Potential, class Visit>
static void each_partner(const Point &point, const Cell &cell, const Potential &potential, Visit visit) {
  for (int j = 0; j < cell.count; j++) {
    Point force;
    double energy;
    if (potential(point - cell.points[j], force, energy)) visit(force, energy);
  }
}
#pragma omp end declare target

template <class Potential>
static void push(const double *positions, const int *counts, double *velocities, double *energies, double stiffness) {
#pragma omp target teams distribute map(to : positions[0 : 3 * SLOTS], counts[0 : CELLS]) \
    map(tofrom : velocities[0 : 3 * SLOTS]) map(from : energies[0 : CELLS])
  for (int index = 0; index < CELLS; index++) {
    Potential potential{stiffness};
    Cell home;
    Point forces[CAPACITY] = {};
    double total = 0;
    stage(home, positions, counts, index, 0);
    for (int offset = -1; offset <= 1; offset++) {
      Cell neighbour;
      stage(neighbour, positions, counts, (index + offset + CELLS) % CELLS, offset * WIDTH);
#pragma omp parallel for reduction(+ : total)
      for (int i = 0; i < home.count; i++)
        each_partner(home.points[i], neighbour, potential, [&](const Point &force, double energy) {
          forces[i] += force;
          total += energy;
        });
    }
    Matrix<double> velocity(velocities + 3 * index * CAPACITY, 3);
    team_for(3 * home.count, [&](int i) { velocity(i / 3, i % 3) += forces[i / 3][i % 3]; });
    energies[index] = total;
  }
}

int main() {
  double positions[3 * SLOTS], velocities[3 * SLOTS], energies[CELLS];
  int counts[CELLS], histograms[CELLS * BINS];
  fill(positions, WIDTH, 1), fill(velocities, 9, 2), fill(counts, CAPACITY / 2, 3);
  for (int &count : counts) count += CAPACITY / 2;
  push<SoftSphere>(positions, counts, velocities, energies, 2);

#pragma omp target teams distribute map(to : velocities, counts) map(from : histograms)
  for (int index = 0; index < CELLS; index++) {
    int bins[BINS] = {}, first = index * CAPACITY;
#pragma omp parallel for
    for (int i = 0; i < counts[index]; i++) {
      const double *v = velocities + 3 * (first + i);
      Point velocity = {{v[0], v[1], v[2]}};
      long bin = smaller(long(dot(velocity, velocity)) >> 26, long(BINS - 1));
#pragma omp atomic
      bins[bin]++;
    }
#pragma omp parallel for
    for (int bin = 0; bin < BINS; bin++) histograms[index * BINS + bin] = bins[bin];
  }
  print_checksum("velocities", velocities), print_checksum("energies", energies), print_checksum("bins", histograms);
}
